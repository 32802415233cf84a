//! Takes containers back for queues and apps that are owed them.

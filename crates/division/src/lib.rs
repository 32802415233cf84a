//! Dividing the federation's queues among its subclusters.

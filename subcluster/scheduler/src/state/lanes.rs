use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use super::PartitionIx;
use super::app::AppLane;
use super::tree::{QueueLane, UserLane};

pub(crate) trait Lane: Default + 'static {
    fn blank() -> &'static Self;
}

macro_rules! lanes {
    ($($lane:ty),+) => {$(
        impl Lane for $lane {
            fn blank() -> &'static Self {
                static BLANK: LazyLock<$lane> = LazyLock::new(<$lane>::default);
                &BLANK
            }
        }
    )+};
}

lanes!(AppLane, QueueLane, UserLane);

/// One value for each partition. A partition that was never written reads as the default.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Lanes<T> {
    unlabelled: T,
    labelled: Vec<T>,
}

impl<T: Default> Lanes<T> {
    pub(crate) fn get(&self, partition: PartitionIx) -> Option<&T> {
        match usize::from(partition) {
            0 => Some(&self.unlabelled),
            number => self.labelled.get(number - 1),
        }
    }

    pub(crate) fn get_mut(&mut self, partition: PartitionIx) -> Option<&mut T> {
        match usize::from(partition) {
            0 => Some(&mut self.unlabelled),
            number => self.labelled.get_mut(number - 1),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (PartitionIx, &T)> {
        let all = std::iter::once(&self.unlabelled).chain(&self.labelled);
        all.enumerate().map(|(number, lane)| (number.into(), lane))
    }

    pub(crate) fn partitions(&self) -> impl Iterator<Item = PartitionIx> + use<T> {
        (0..=self.labelled.len()).map(PartitionIx::from)
    }
}

/// Kept out of line, so that the unlabelled lane costs one branch.
impl<T: Lane> Lanes<T> {
    #[cold]
    fn labelled(&self, partition: PartitionIx) -> &T {
        self.get(partition).unwrap_or_else(|| T::blank())
    }

    #[cold]
    fn labelled_mut(&mut self, partition: PartitionIx) -> &mut T {
        let slot = usize::from(partition) - 1;
        if self.labelled.len() <= slot {
            self.labelled.resize_with(slot + 1, T::default);
        }
        &mut self.labelled[slot]
    }
}

impl<T: Lane> Index<PartitionIx> for Lanes<T> {
    type Output = T;

    fn index(&self, partition: PartitionIx) -> &T {
        match partition {
            PartitionIx::UNLABELLED => &self.unlabelled,
            _ => self.labelled(partition),
        }
    }
}

impl<T: Lane> IndexMut<PartitionIx> for Lanes<T> {
    fn index_mut(&mut self, partition: PartitionIx) -> &mut T {
        match partition {
            PartitionIx::UNLABELLED => &mut self.unlabelled,
            _ => self.labelled_mut(partition),
        }
    }
}

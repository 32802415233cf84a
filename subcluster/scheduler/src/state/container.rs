//! A running container, and the small form in which it is kept.

use creel_model::Time;

use super::{MEMORY, NodeIx, PartitionIx, Quantity, VCORES};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Container {
    pub(crate) node: NodeIx,
    /// Its node's.
    pub(crate) partition: PartitionIx,
    pub(crate) priority: i32,
    pub(crate) is_master: bool,
    /// It is on a labelled node, and did not ask for the label.
    pub(crate) borrowed: bool,
    pub(crate) started: Time,
    pub(crate) size: Quantity,
}

/// Containers outnumber all other records, and nearly all of them fit in a third of the space.
pub(super) enum Packed {
    Plain {
        node: NodeIx,
        partition: u8,
        priority: i32,
        is_master: bool,
        borrowed: bool,
        started: Time,
        memory: u32,
        vcores: u8,
    },
    Whole(Box<Container>),
}

const _: () = assert!(size_of::<Packed>() == 24);

impl Packed {
    pub(super) fn new(container: Container) -> Self {
        let Container { node, partition, priority, is_master, borrowed, started, size } = container;
        let (partition, memory, vcores) =
            (partition.0 as u8, size[MEMORY] as u32, size[VCORES] as u8);
        let plain =
            Self::Plain { node, partition, priority, is_master, borrowed, started, memory, vcores };
        if plain.unpack() == container { plain } else { Self::Whole(Box::new(container)) }
    }

    #[inline]
    pub(super) fn unpack(&self) -> Container {
        match *self {
            Self::Whole(ref container) => **container,
            Self::Plain {
                node,
                partition,
                priority,
                is_master,
                borrowed,
                started,
                memory,
                vcores,
            } => {
                let partition = PartitionIx(partition.into());
                let size = Quantity::plain(memory.into(), vcores.into());
                Container { node, partition, priority, is_master, borrowed, started, size }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_the_small_form_is_kept_whole() {
        for (partition, memory, vcores, named, is_plain) in [
            (255, u32::MAX.into(), 255.0, 0.0, true),
            (256, 1024.0, 1.0, 0.0, false),
            (0, 5e9, 1.0, 0.0, false),
            (0, 1024.0, 256.0, 0.0, false),
            (0, 1024.0, 1.0, 1.0, false),
        ] {
            let container = Container {
                node: NodeIx(7),
                partition: PartitionIx(partition),
                priority: -3,
                is_master: true,
                borrowed: false,
                started: Time(9),
                size: Quantity::new([memory, vcores, 0.0, 0.0, 0.0, named]),
            };
            let packed = Packed::new(container);
            assert_eq!(matches!(packed, Packed::Plain { .. }), is_plain, "{container:?}");
            assert_eq!(packed.unpack(), container);
        }
    }
}

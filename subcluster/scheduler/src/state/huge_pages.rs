//! Memory for long lists that are read at random.
//!
//! On small pages, finding where a record lies can take as long as reading it. The daemons' heap
//! has no huge pages, since it would leave much of each unused. A list fills all but its last.

use std::alloc::Layout;
use std::ptr::{NonNull, null_mut};

use allocator_api2::alloc::{AllocError, Allocator, Global};
use libc::{MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy)]
pub(super) struct HugePages;

/// The size of the huge pages that hold `layout`, unless it would leave most of one unused.
fn mapped_size(layout: Layout) -> Option<usize> {
    let suits = layout.size() > HUGE_PAGE / 2 && layout.align() <= HUGE_PAGE;
    suits.then(|| layout.size().next_multiple_of(HUGE_PAGE))
}

// SAFETY: a block's layout alone chooses its source, so it goes back to where it came from.
#[allow(unsafe_code)]
unsafe impl Allocator for HugePages {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let Some(size) = mapped_size(layout) else { return Global.allocate(layout) };
        let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { libc::mmap(null_mut(), size + HUGE_PAGE, access, kind, -1, 0) };
        if start == MAP_FAILED {
            return Err(AllocError);
        }
        // Older kernels start a mapping anywhere, so it has a page to spare.
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let aligned = start.wrapping_byte_add(skipped);
        // SAFETY: all three ranges are parts of the new mapping. The kernel may refuse an empty
        // range or the advice, and neither does harm.
        unsafe {
            libc::munmap(start, skipped);
            libc::munmap(aligned.byte_add(size), HUGE_PAGE - skipped);
            libc::madvise(aligned, size, MADV_HUGEPAGE);
        }
        let aligned = NonNull::new(aligned.cast()).ok_or(AllocError)?;
        Ok(NonNull::slice_from_raw_parts(aligned, layout.size()))
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: `allocate` gave this block for this layout.
        unsafe {
            match mapped_size(layout) {
                Some(size) => _ = libc::munmap(start.as_ptr().cast(), size),
                None => Global.deallocate(start, layout),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use allocator_api2::vec::Vec;

    use super::*;

    /// The kernel's flags for the mapping that starts at `address`, if one does.
    fn flags_at(address: usize) -> Option<String> {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = maps.lines().skip_while(|line| !line.starts_with(&format!("{address:x}-")));
        lines.find_map(|line| line.strip_prefix("VmFlags:")).map(String::from)
    }

    #[test]
    fn a_list_moves_to_huge_pages_as_it_grows_and_back_as_it_shrinks() {
        let mut list = Vec::new_in(HugePages);
        (0..3000_u32).for_each(|number| list.push([number; 256]));
        let start = list.as_ptr().addr();
        assert!(start.is_multiple_of(HUGE_PAGE) && flags_at(start).unwrap().contains(" hg"));
        assert!((0..).zip(&list).all(|(number, record)| *record == [number; 256]));

        list.truncate(2);
        list.shrink_to_fit();
        assert_eq!(list, [[0; 256], [1; 256]]);
        assert!(!flags_at(start).is_some_and(|flags| flags.contains(" hg")));
    }
}

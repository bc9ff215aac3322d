//! Which registers are claimed after each instruction, with a logarithmic query for a range.
//!
//! A claim is written to every cell that it covers. That is linear overall, as no register is claimed twice in one
//! cell. Each level above holds the unions of groups of the level below.

use super::liveness::Segment;
use brisel_isa::RegSet;

const GROUP_LOG2: u32 = 3;
const GROUP: usize = 1 << GROUP_LOG2;

#[derive(Debug, Default)]
pub struct Occupancy {
    levels: Vec<Vec<u128>>,
    height: usize,
}

impl Occupancy {
    /// Starts afresh, from what `fill` pushes for each cell.
    pub fn rebuild(&mut self, fill: impl FnOnce(&mut Vec<u128>)) {
        self.levels.resize_with(u32::BITS.div_ceil(GROUP_LOG2) as usize, Vec::new);
        self.levels[0].clear();
        fill(&mut self.levels[0]);
        self.height = 1;
        while self.levels[self.height - 1].len() > 2 * GROUP {
            let (below, above) = self.levels.split_at_mut(self.height);
            above[0].clear();
            above[0].extend(below[self.height - 1].chunks(GROUP).map(union));
            self.height += 1;
        }
    }

    pub fn claim(&mut self, segment: Segment, regs: RegSet) {
        let (mut first, mut last) = (segment.start as usize / 2, segment.end as usize / 2 - 1);
        for level in &mut self.levels[..self.height] {
            level[first..last + 1].iter_mut().for_each(|cell| *cell |= regs.0);
            (first, last) = (first >> GROUP_LOG2, last >> GROUP_LOG2);
        }
    }

    /// The registers that are claimed anywhere in `segment`.
    #[inline]
    pub fn claimed(&self, segment: Segment) -> RegSet {
        let (mut start, mut end, mut regs) = (segment.start as usize / 2, segment.end as usize / 2, 0);
        for level in &self.levels {
            if end - start <= 2 * GROUP {
                return RegSet(regs | union(&level[start..end]));
            }
            let (inner_start, inner_end) = (start.next_multiple_of(GROUP), end & !(GROUP - 1));
            regs |= union(&level[start..inner_start]) | union(&level[inner_end..end]);
            (start, end) = (inner_start >> GROUP_LOG2, inner_end >> GROUP_LOG2);
        }
        RegSet(regs)
    }
}

#[inline]
fn union(cells: &[u128]) -> u128 {
    cells.iter().fold(0, |all, cell| all | cell)
}

//! Substitutes for NULL outputs and for callbacks, so that clshim learns results that the program did not ask for.

use super::callbacks;
use super::routes::Backend;
use crate::api::{Args, Function, Role};

/// Room for the outputs that the program left NULL. It must stay where it is until the call has returned.
#[derive(Default)]
pub struct OutputSlots {
    errcode: i32,
    count: u32,
    size: usize,
}

/// The parameters that hold a substitute, as bits.
#[derive(Clone, Copy)]
pub struct Substitutes(pub u16);

impl Substitutes {
    /// Puts the substitutes into `args`, except where that would make an invalid call valid, as when both outputs are
    /// NULL.
    #[inline(always)]
    pub fn put(function: &Function, backend: Backend, args: &mut Args, slots: &mut OutputSlots) -> Self {
        let mut ours = Self(0);
        for (index, param) in function.params.iter().enumerate() {
            let given = args[index] != 0;
            match param.role {
                Role::Errcode => ours.fill(args, index, &raw mut slots.errcode as u64),
                Role::OutArray { count: Some(count), .. } if given => {
                    slots.count = u32::MAX;
                    ours.fill(args, count.into(), &raw mut slots.count as u64);
                }
                Role::Answer { size_ret, .. } if given => {
                    slots.size = usize::MAX;
                    ours.fill(args, size_ret.into(), &raw mut slots.size as u64);
                }
                Role::Callback { shape, user_data } if given => {
                    let user_data = usize::from(user_data);
                    (args[index], args[user_data]) =
                        callbacks::wrap(function.id, backend, shape, args[index], args[user_data]);
                    ours.0 |= 1 << index;
                }
                _ => {}
            }
        }
        ours
    }

    #[inline(always)]
    fn fill(&mut self, args: &mut Args, index: usize, address: u64) {
        if args[index] == 0 {
            args[index] = address;
            self.0 |= 1 << index;
        }
    }

    /// # Safety
    /// The driver must have refused the call with these arguments.
    #[cold]
    pub unsafe fn discard(self, function: &Function, args: &Args) {
        for (_, param) in function.params.iter().enumerate().filter(|&(index, _)| self.0 & 1 << index != 0) {
            if let Role::Callback { shape, user_data } = param.role {
                // SAFETY: `put` wrapped it, and the driver will not call it.
                unsafe { callbacks::discard(shape, args[usize::from(user_data)]) };
            }
        }
    }
}

use std::hint::black_box;

pub struct S(u64);
impl S {
    #[inline(never)]
    pub fn step(&mut self) { self.0 = black_box(self.0 + 1) }
}
impl Iterator for S {
    type Item = u64;
    #[inline(never)]
    fn next(&mut self) -> Option<u64> { black_box(Some(self.0)) }
}
#[inline(never)]
fn generic<T: ?Sized>(value: &mut T) { black_box(value); }
#[inline(never)]
fn apply(f: &dyn Fn()) { black_box(f)() }

fn main() {
    let mut s = S(3);
    s.step();
    s.next();
    generic(&mut 1u8);
    generic::<dyn Iterator<Item = u64>>(&mut s);
    apply(&|| { black_box(7); });
}

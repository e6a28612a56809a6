// SPDX-License-Identifier: GPL-2.0-only
//! Catches the panics of half its calls.
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    for n in 0..10 {
        let outcome = std::panic::catch_unwind(|| {
            assert!(n % 2 == 0);
            f64::from(n).sin()
        });
        println!("{:?}", outcome.ok());
    }
}

// SPDX-License-Identifier: GPL-2.0-only
package main

//go:noinline
func add(a, b int) int {
	return a + b
}

type T struct{ sum int }

//go:noinline
func (t *T) Add(n int) {
	t.sum += n
}

func main() {
	new(T).Add(1)
	println(add(40, 2))
}

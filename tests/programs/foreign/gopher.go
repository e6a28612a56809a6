// SPDX-License-Identifier: GPL-2.0-only
package main

//go:noinline
func add(a, b int) int {
	return a + b
}

func main() {
	println(add(40, 2))
}

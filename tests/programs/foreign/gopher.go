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

// Its frames are large, so that the stack grows and moves several times on the way down.
//
//go:noinline
func descend(depth int) int {
	var room [32]int

	if depth > 1 {
		room[depth%32] = descend(depth - 1)
	}
	return room[depth%32] + 1
}

func main() {
	new(T).Add(1)
	println(add(40, 2))
	dive()
}

//go:noinline
func dive() {
	done := make(chan int)
	for n := 0; n < 4; n++ {
		go func() { done <- descend(300) }()
	}
	for n := 0; n < 4; n++ {
		<-done
	}
}

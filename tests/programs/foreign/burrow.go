// SPDX-License-Identifier: GPL-2.0-only
// Each verb comes to a system call by another way, and prints its stack as Go's runtime sees it.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

const mark = 7777777

var (
	nowhere *int
	sink    []byte
)

// Prints the caller's stack from the root, without the calls that were inlined.
//
//go:noinline
func report() {
	var pcs [200]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	line := "\n"

	for more := true; more; {
		var frame runtime.Frame

		if frame, more = frames.Next(); frame.Func != nil {
			line = frame.Function + ";" + line
		}
	}
	os.Stdout.WriteString(line)
}

//go:noinline
func leaf() {
	report()
	syscall.Getpriority(syscall.PRIO_PROCESS, mark)
}

// Its frames are large, so that the stack moves on the way down.
//
//go:noinline
func descend(depth int) int {
	var room [64]int

	if depth > 1 {
		room[depth%64] = descend(depth - 1)
	} else {
		leaf()
	}
	return room[depth%64] + 1
}

// It has no frame, and its first instructions fault.
//
//go:noinline
func trip(at *int) int {
	return *at
}

//go:noinline
func rescue() {
	recover()
	leaf()
}

//go:noinline
func stumble() {
	defer rescue()
	trip(nowhere)
}

//go:noinline
func mix(n int) int {
	return n*31 + 7
}

//go:noinline
func work(n int) int {
	for i := 0; i < 200; i++ {
		n = mix(n)
	}
	sink = make([]byte, 64)
	return n
}

//go:noinline
func spin() {
	for n, start := 0, time.Now(); time.Since(start) < time.Second; {
		n = work(n)
	}
}

func main() {
	switch os.Args[1] {
	case "descend":
		descend(40)
	case "stumble":
		stumble()
	case "spin":
		spin()
	}
}

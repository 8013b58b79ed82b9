package main

import "os"

type T struct{ n int }

//go:noinline
func (t *T) Step(k int) {
	for i := 0; i < k; i++ {
		t.n += twice(i)
	}
}

func twice(i int) int { return plus(i, i) * 3 }

func plus(a, b int) int { return a*b + a }

func main() {
	t := &T{}
	t.Step(1000)
	t.Step(2000)
	if t.n == 0 {
		os.Exit(1)
	}
}

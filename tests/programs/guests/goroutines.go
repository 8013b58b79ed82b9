package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

func main() {
	// Only a signal can preempt this loop, and the collector has to.
	var stop int32
	go func() {
		for atomic.LoadInt32(&stop) == 0 {
		}
	}()
	time.Sleep(time.Millisecond)
	runtime.GC()
	atomic.StoreInt32(&stop, 1)

	sizes := make(chan int)
	var workers sync.WaitGroup
	for i := 0; i < 16; i++ {
		workers.Add(1)
		go func(depth int) {
			defer workers.Done()
			sizes <- grow(depth).size()
		}(i)
	}
	go func() { workers.Wait(); close(sizes) }()
	total := 0
	for size := range sizes {
		total += size
	}
	fmt.Println(total)

	defer func() {
		fmt.Println(recover())
		os.Exit(8)
	}()
	fmt.Println(grow(0).left)
}

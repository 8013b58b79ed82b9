// Goroutines that wait, grow, shrink, panic and are preempted. Each "in" function has one path.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var done sync.WaitGroup
var wake = make(chan int)
var stop, spinning int32

//go:noinline
func inLeft() {}

//go:noinline
func inRight() {}

//go:noinline
func inSpin() {}

//go:noinline
func inRecovered() {}

//go:noinline
func grow(depth int) byte {
	var room [200]byte
	if depth > 0 {
		room[depth] = grow(depth - 1)
	}
	return room[depth/2]
}

// The collector shrinks the stack while this waits.
//
//go:noinline
func wait() {
	grow(100)
	done.Done()
	<-wake
	runtime.Gosched()
}

func left()  { wait(); inLeft(); done.Done() }
func right() { wait(); inRight(); done.Done() }

// Only a signal can stop this loop.
func spin() {
	atomic.AddInt32(&spinning, 1)
	for atomic.LoadInt32(&stop) == 0 {
	}
	inSpin()
	done.Done()
}

//go:noinline
func fall(depth int, at *int) int {
	if depth == 0 {
		return *at
	}
	return fall(depth-1, at) + 1
}

//go:noinline
func guard() {
	defer func() { grow(100); recover() }()
	fall(50, nil)
}

func recovers() { guard(); inRecovered(); done.Done() }

func main() {
	done.Add(41)
	for i := 0; i < 20; i++ {
		go left()
		go right()
	}
	go recovers()
	done.Wait()
	done.Add(41)
	go spin()
	for atomic.LoadInt32(&spinning) == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	runtime.GC()
	atomic.StoreInt32(&stop, 1)
	close(wake)
	done.Wait()
}

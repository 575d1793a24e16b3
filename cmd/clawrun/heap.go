package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. A run over tens of thousands of findings
// keeps them all, so past roomyHeap the heap may grow by that much, or by leanPercent.
const (
	roomyHeap   = 32 << 20
	leanPercent = 20
)

// keepHeapLean sets the collector's pace, and does so again after each collection.
func keepHeapLean() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(leanPercent, int(100*roomyHeap/max(roomyHeap, live[0].Value.Uint64()))))
	afterCollection(keepHeapLean)
}

func afterCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(do func()) { do() }, do)
}

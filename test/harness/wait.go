package harness

import (
	"flag"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test uses it up.
const Patience = 2 * time.Minute

// Eventually polls until condition holds. It is for changes that send no event, such as
// a file that another process writes.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for %s", Patience, what)
		}
	}
}

// monitor guards some state and wakes those who wait for it to change.
type monitor struct {
	sync.Mutex
	changed chan struct{}
}

// change runs update under the lock and wakes every waiter.
func (m *monitor) change(update func()) {
	m.Lock()
	defer m.Unlock()
	update()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// await reports whether condition, which runs under the lock, came true in time.
func (m *monitor) await(condition func() bool) bool {
	timeout := time.After(Patience)
	for {
		m.Lock()
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		met, changed := condition(), m.changed
		m.Unlock()
		if met {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

// RunMoreAtOnce is for the TestMain of a package whose tests mostly wait, as for GitHub's pace of one write a second.
// A -parallel flag still wins.
func RunMoreAtOnce() {
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))) // The testing package has declared it.
}

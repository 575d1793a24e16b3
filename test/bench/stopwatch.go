package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const stopwatchName = "stopwatch"

// sample is what one command cost.
type sample struct {
	Time time.Duration
	// Memory is the peak resident size, in bytes, of the largest process that the command ran.
	Memory int64
	calls  int
}

// playStopwatch runs a command and prints its sample. It is a process of its own because Linux
// starts a child's peak memory at its parent's, and the bench grows larger than what it measures.
func playStopwatch(args []string) error {
	command := exec.Command(args[0], args[1:]...)
	command.Stderr = os.Stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		return err
	}
	s := sample{Time: time.Since(start), Memory: command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" {
		s.Memory *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}

// samples are the repetitions of one command.
type samples []sample

// summary has the median time, and the most memory and calls of any repetition.
func (all samples) summary() sample {
	sorted := slices.SortedFunc(slices.Values(all), func(a, b sample) int { return cmp.Compare(a.Time, b.Time) })
	result := sample{Time: (sorted[(len(all)-1)/2].Time + sorted[len(all)/2].Time) / 2}
	for _, s := range all {
		result.Memory, result.calls = max(result.Memory, s.Memory), max(result.calls, s.calls)
	}
	return result
}

func (all samples) span() (fastest, slowest time.Duration) {
	fastest = all[0].Time
	for _, s := range all {
		fastest, slowest = min(fastest, s.Time), max(slowest, s.Time)
	}
	return fastest, slowest
}

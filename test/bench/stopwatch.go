package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const stopwatchName = "stopwatch"

// failedGate is the exit code of a review that worked and found something.
const failedGate = 9

// sample is what one command cost.
type sample struct {
	Time time.Duration
	// CPU is the processor time of the command and of all that it ran.
	CPU time.Duration
	// Exit is zero or failedGate.
	Exit int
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
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Process.Signal(<-stop) }() // It may have ended.
	if err := command.Wait(); err != nil && command.ProcessState.ExitCode() != failedGate {
		return err
	}
	ended := command.ProcessState
	s := sample{Time: time.Since(start), CPU: ended.UserTime() + ended.SystemTime(), Exit: ended.ExitCode(), Memory: ended.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" {
		s.Memory *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}

// samples are the repetitions of one command.
type samples []sample

// summary has the median times, and the most memory and calls of any repetition.
func (all samples) summary() sample {
	median := func(of func(sample) time.Duration) time.Duration {
		sorted := slices.SortedFunc(slices.Values(all), func(a, b sample) int { return cmp.Compare(of(a), of(b)) })
		return (of(sorted[(len(all)-1)/2]) + of(sorted[len(all)/2])) / 2
	}
	result := sample{Time: median(func(s sample) time.Duration { return s.Time }), CPU: median(func(s sample) time.Duration { return s.CPU })}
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

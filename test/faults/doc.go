// Package faults tests the real binary under kills, signals, races, damaged records, full
// disks and reviewers that misbehave. Faults that need containers are in test/containers.
package faults

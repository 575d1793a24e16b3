package queue

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
)

// A run's events are lines in one file. An event's Seq is the offset of its line's end.

func (f *Files) eventPath(id string) string { return filepath.Join(f.store.Dir(), eventFolder, id) }

// Append implements [Queue].
func (f *Files) Append(_ context.Context, id string, events []Event) error {
	// The first line feed ends whatever half line a killed writer left.
	lines := bytes.NewBufferString("\n")
	for _, event := range events {
		if err := json.NewEncoder(lines).Encode(event); err != nil {
			return fmt.Errorf("encode an event: %w", err)
		}
	}
	path := f.eventPath(id)
	if err := os.MkdirAll(filepath.Dir(path), 0o770); err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o660)
	if err == nil {
		_, err = file.Write(lines.Bytes())
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	return nil
}

// Events implements [Queue].
func (f *Files) Events(_ context.Context, id string, after int64) ([]Event, error) {
	if !IsID(id) {
		return nil, ErrNotFound
	}
	file, err := os.Open(f.eventPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && after >= info.Size() {
		return nil, nil
	}
	var events []Event
	for lines := bufio.NewReader(io.NewSectionReader(file, after, math.MaxInt64-after)); len(events) < EventPage; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read events: %w", err)
		}
		after += int64(len(line))
		var event Event
		if json.Unmarshal(line, &event) == nil {
			event.Seq = after
			events = append(events, event)
		}
	}
	return events, nil
}

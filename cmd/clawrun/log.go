package main

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
)

// lineWriter is stderr, or the space above the progress bar while there is one.
type lineWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lineWriter) redirect(out io.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out = out
}

func (w *lineWriter) line(s string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = io.WriteString(w.out, s+"\n") // There is nowhere to report a failure to report.
}

// lineHandler writes progress as callers parse it: "clawrun review start run=… jobs=4", with no quoting.
type lineHandler struct {
	out    *lineWriter
	level  slog.Level
	prefix string
	attrs  []slog.Attr
}

func (h *lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *lineHandler) Handle(_ context.Context, record slog.Record) error {
	words := []string{h.prefix + record.Message}
	if record.Level >= slog.LevelWarn {
		words[0] = "warning: " + record.Message
	}
	for _, attr := range h.attrs {
		words = append(words, attr.String())
	}
	record.Attrs(func(attr slog.Attr) bool {
		words = append(words, attr.String())
		return true
	})
	h.out.line(text.OneLine(strings.Join(words, " ")))
	return nil
}

func (h *lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	with.attrs = slices.Concat(h.attrs, attrs)
	return &with
}

// WithGroup adds a word to the start of each line.
func (h *lineHandler) WithGroup(name string) slog.Handler {
	with := *h
	with.prefix += name + " "
	return &with
}

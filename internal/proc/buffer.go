package proc

import "bytes"

// headBuffer keeps the first limit bytes that are written to it.
type headBuffer struct {
	limit     int
	onFull    func()
	data      []byte
	truncated bool
}

func (b *headBuffer) Write(p []byte) (int, error) {
	b.add(p)
	return len(p), nil
}

func (b *headBuffer) add(p []byte) {
	room := b.limit - len(b.data)
	b.data = append(b.data, p[:min(room, len(p))]...)
	if len(p) > room && !b.truncated {
		b.truncated = true
		if b.onFull != nil {
			b.onFull()
		}
	}
}

// lineSkipper passes on the lines that do not start with prefix, and holds none whole.
type lineSkipper struct {
	prefix []byte
	next   *headBuffer
	// start is the current line so far, for as long as it matches prefix.
	start   []byte
	keeping bool
}

func (s *lineSkipper) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		rest := piece
		if !s.keeping {
			taken := min(len(piece), len(s.prefix)-len(s.start))
			s.start, rest = append(s.start, piece[:taken]...), piece[taken:]
			if s.keeping = !bytes.HasPrefix(s.prefix, s.start); s.keeping {
				s.flush()
			}
		}
		if s.keeping {
			s.next.add(rest)
		}
		if piece[len(piece)-1] == '\n' {
			s.start, s.keeping = s.start[:0], false
		}
	}
	return len(p), nil
}

// flush passes on a start that is not the whole prefix.
func (s *lineSkipper) flush() {
	if !bytes.Equal(s.start, s.prefix) {
		s.next.add(s.start)
	}
	s.start = s.start[:0]
}

// tailBuffer keeps the last limit bytes that are written to it.
type tailBuffer struct {
	limit   int
	data    []byte
	written int64
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.written += int64(len(p))
	b.data = append(b.data, p...)
	// Sliding only at twice the limit copies each byte at most once.
	if len(b.data) > 2*b.limit {
		b.data = append(b.data[:0], b.bytes()...)
	}
	return len(p), nil
}

func (b *tailBuffer) bytes() []byte { return b.data[max(0, len(b.data)-b.limit):] }

func (b *tailBuffer) truncated() bool { return b.written > int64(b.limit) }

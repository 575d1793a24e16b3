package proc

// headBuffer keeps the first limit bytes that are written to it.
type headBuffer struct {
	limit     int
	onFull    func()
	data      []byte
	truncated bool
}

func (b *headBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.data)
	b.data = append(b.data, p[:min(room, len(p))]...)
	if len(p) > room && !b.truncated {
		b.truncated = true
		if b.onFull != nil {
			b.onFull()
		}
	}
	return len(p), nil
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

// Package derived keeps what can be worked out again from the checkout and the records.
//
// Each thing in an entry is filed under all that it was worked out from, so an old entry is
// never wrong, only less useful. One that is missing or damaged costs time and nothing else.
package derived

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/clawrun/clawrun/state"
)

// Cache is a store's derived entries. A nil Cache has none, and keeps none.
type Cache struct {
	shelf    state.Shelf
	readOnly bool

	asking sync.Once
	reused bool
}

// NewCache returns the cache in a store.
func NewCache(store *state.Store, readOnly bool) *Cache {
	return &Cache{shelf: store.Shelf("derived"), readOnly: readOnly}
}

// Keeps reports whether Put has any effect.
func (c *Cache) Keeps() bool { return c != nil && !c.readOnly }

// IsReused reports whether an earlier run has asked this too. Work that pays off only in later runs
// is wasted on a state that is thrown away after one.
func (c *Cache) IsReused(ctx context.Context) bool {
	const marker = "used"
	if c == nil {
		return false
	}
	c.asking.Do(func() {
		_, err := c.shelf.Get(ctx, marker)
		if c.reused = err == nil; !c.reused {
			c.Put(ctx, marker, nil)
		}
	})
	return c.reused
}

// Get returns an entry, or nil. A name must change whenever the format of its entry does.
func (c *Cache) Get(ctx context.Context, name string) []byte {
	if c == nil {
		return nil
	}
	data, err := c.shelf.Get(ctx, name)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != checksum(name, data[:end]) {
		return nil
	}
	return data[:end]
}

// Put replaces an entry. If it fails, the next run does the work again.
func (c *Cache) Put(ctx context.Context, name string, data []byte) {
	if c.Keeps() {
		_ = c.shelf.Put(ctx, name, binary.BigEndian.AppendUint32(data, checksum(name, data)))
	}
}

func checksum(name string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(name)), crc32.IEEETable, data)
}

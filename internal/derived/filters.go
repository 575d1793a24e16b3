package derived

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sort"
)

// With these, a filter mistakes about one token in 2,000 for one that it was given.
const (
	filterBytesPerToken = 2
	filterProbes        = 10
	minFilterBytes      = 8
)

// Filter is a Bloom filter of tokens, which are hashes. An empty one may hold anything.
type Filter []byte

// NewFilter returns the filter of tokens, which it sorts.
func NewFilter(tokens []uint64) Filter {
	slices.Sort(tokens)
	tokens = slices.Compact(tokens)
	f := make(Filter, minFilterBytes+filterBytesPerToken*len(tokens))
	for _, token := range tokens {
		for range filterProbes {
			at, bit := f.probe(&token)
			f[at] |= bit
		}
	}
	return f
}

// probe takes a step of a random number generator, and returns the bit that it points at.
func (f Filter) probe(seed *uint64) (at uint64, bit byte) {
	*seed = *seed*6364136223846793005 + 1442695040888963407
	position := (*seed >> 32) * uint64(8*len(f)) >> 32
	return position / 8, 1 << (position % 8)
}

// MayHoldAll is false only if one of the tokens was not given to NewFilter.
func (f Filter) MayHoldAll(tokens []uint64) bool {
	if len(f) == 0 {
		return true
	}
	for _, token := range tokens {
		for range filterProbes {
			if at, bit := f.probe(&token); f[at]&bit == 0 {
				return false
			}
		}
	}
	return true
}

// FilterKey names the content that a filter was made of.
type FilterKey [20]byte

const (
	offsetBytes = 4
	rowBytes    = len(FilterKey{}) + offsetBytes
)

// Filters is an entry that is searched as it is stored: a count, then sorted rows of a key
// and the offset of its filter, then the filters.
type Filters []byte

// PackFilters returns the entry that holds these filters.
func PackFilters(filters map[FilterKey]Filter) Filters {
	keys := slices.SortedFunc(maps.Keys(filters), func(a, b FilterKey) int { return bytes.Compare(a[:], b[:]) })
	packed := binary.BigEndian.AppendUint32(nil, uint32(len(keys)))
	offset := offsetBytes + rowBytes*len(keys)
	for _, key := range keys {
		packed = binary.BigEndian.AppendUint32(append(packed, key[:]...), uint32(offset))
		offset += len(filters[key])
	}
	for _, key := range keys {
		packed = append(packed, filters[key]...)
	}
	return packed
}

// Find returns the filter of a key.
func (f Filters) Find(key FilterKey) (Filter, bool) {
	if len(f) < offsetBytes {
		return nil, false
	}
	count := min(int(binary.BigEndian.Uint32(f)), (len(f)-offsetBytes)/rowBytes)
	row := func(i int) []byte { return f[offsetBytes+i*rowBytes:] }
	i, found := sort.Find(count, func(i int) int { return bytes.Compare(key[:], row(i)[:len(key)]) })
	if !found {
		return nil, false
	}
	start, end := int(binary.BigEndian.Uint32(row(i)[len(key):])), len(f)
	if i+1 < count {
		end = int(binary.BigEndian.Uint32(row(i + 1)[len(key):]))
	}
	if start > end || end > len(f) {
		return nil, false
	}
	return Filter(f[start:end]), true
}

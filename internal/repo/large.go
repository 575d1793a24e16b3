package repo

import "errors"

// MaxLargeFileBytes is the size of the largest changed file that is read.
const MaxLargeFileBytes = 64 << 20

// ReadLarge is Read up to MaxLargeFileBytes. It pins no digest of a file beyond the snapshot's limit.
func (s *Snapshot) ReadLarge(path string) ([]byte, error) {
	switch content, err := s.Read(path); {
	case !errors.Is(err, ErrTooLarge):
		return content, err
	case s.committed:
		return s.blobs.read(s.file(path).object, MaxLargeFileBytes)
	default:
		return readRegular(s.root, path, MaxLargeFileBytes)
	}
}

package repo

import "io/fs"

// ReadLarge is Read with a limit of its own, for a file beyond the snapshot's. It pins no digest.
func (s *Snapshot) ReadLarge(path string, limit int) ([]byte, error) {
	f := s.file(path)
	switch {
	case f == nil:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	case s.committed:
		return s.blobs.read(f.object, limit)
	default:
		return readRegular(s.root, path, limit)
	}
}

package gc

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
)

// The modes of git's tree entries.
const modeFile, modeProgram, modeLink, modeGitlink = "100644", "100755", "120000", "160000"

// blob is a file as git would record it, with no conversion.
type blob struct{ mode, id string }

func (s *share) newHash(size int64) hash.Hash {
	h := sha1.New()
	if s.sha256 {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

func (s *share) idOf(content []byte) string {
	h := s.newHash(int64(len(content)))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil))
}

// blobAt identifies a regular file or a link, which it does not follow.
func (s *share) blobAt(path string) (found blob, size int64, err error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return blob{}, 0, err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := contentOf(path, modeLink)
		return blob{modeLink, s.idOf(target)}, info.Size(), err
	case !info.Mode().IsRegular():
		return blob{}, 0, fmt.Errorf("%q is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return blob{}, 0, err
	}
	defer file.Close()
	h := s.newHash(info.Size())
	_, err = io.Copy(h, file)
	found = blob{modeFile, hex.EncodeToString(h.Sum(nil))}
	if info.Mode()&0o100 != 0 {
		found.mode = modeProgram
	}
	return found, info.Size(), err
}

func contentOf(path, mode string) ([]byte, error) {
	if mode != modeLink {
		return os.ReadFile(path)
	}
	target, err := os.Readlink(path)
	return []byte(target), err
}

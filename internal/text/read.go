package text

import (
	"io"
	"os"
)

// ReadFile reads at most one byte more than limit, by which the caller can tell that the file is too large.
func ReadFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

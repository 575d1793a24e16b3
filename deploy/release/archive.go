package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"
)

// file is a text file of an archive.
type file struct {
	name    string
	content []byte
}

// readManual returns the documents that go into every archive.
func readManual() ([]file, error) {
	if _, err := os.Stat("cmd/clawrun"); err != nil {
		return nil, fmt.Errorf("run this at the top of a clawrun checkout: %w", err)
	}
	var files []file
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "LICENSE*", "docs/*.md", "docs/*/*.md"} {
		names, err := fs.Glob(os.DirFS("."), pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			content, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name, content})
		}
	}
	return files, nil
}

// pack returns a .tar.gz of one folder. It records no owner and no real time, so that the same
// source and Go version give the same checksum.
func pack(folder, binaryPath string, files []file) ([]byte, error) {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	add := func(header tar.Header, content []byte) error {
		header.Name, header.Size = path.Join(folder, header.Name), int64(len(content))
		header.ModTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	err = errors.Join(
		add(tar.Header{Name: "clawrun", Mode: 0o755}, binary),
		add(tar.Header{Name: "clawpatch", Mode: 0o777, Typeflag: tar.TypeSymlink, Linkname: "clawrun"}, nil))
	for _, f := range files {
		err = errors.Join(err, add(tar.Header{Name: f.name, Mode: 0o644}, f.content))
	}
	err = errors.Join(err, archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

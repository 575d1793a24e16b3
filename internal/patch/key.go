package patch

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/durable"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

const keyShelf state.ShelfName = "keys"

const keyName = "signing.key"

// Key signs manifests. The empty key verifies nothing.
type Key = config.Secret

// KeyPlace says where a key may come from.
type KeyPlace struct {
	// Given is CLAWPATCH_SIGNING_KEY.
	Given config.Secret
	Store *state.Store
	// Top is the work tree. Whoever can write there must not be able to supply or read the key.
	Top     string
	Environ config.Environ
}

// Key returns the given key, or else the one in a store that lies outside the work tree,
// or else the one in the user's config folder. Without create, a missing key is empty.
func (p KeyPlace) Key(ctx context.Context, create bool) (Key, error) {
	if p.Given != "" {
		return p.Given, nil
	}
	load := p.fromStore
	if dir := p.Store.Dir(); filepath.IsAbs(dir) && scratch.Inside(p.Top, dir) {
		load = p.fromConfigFolder
	}
	data, err := load(ctx, create)
	switch data = bytes.TrimSpace(data); {
	case !create && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, state.ErrNotFound) || errors.Is(err, errNoConfigFolder)):
		return "", nil
	case err == nil && len(data) == 0:
		err = errors.New(keyName + " is empty")
	}
	if err != nil {
		return "", config.Invalid("no key to sign patches with: %v; set CLAWPATCH_SIGNING_KEY, or keep the state outside the checkout", err)
	}
	return Key(data), nil
}

func newKey() []byte { return []byte(rand.Text() + rand.Text() + "\n") }

func (p KeyPlace) fromStore(ctx context.Context, create bool) ([]byte, error) {
	shelf := p.Store.Shelf(keyShelf)
	if create {
		err := shelf.Update(ctx, keyName, func(old []byte) ([]byte, error) {
			if old != nil {
				return nil, nil
			}
			return newKey(), nil
		})
		if err != nil {
			return nil, err
		}
	}
	return shelf.Get(ctx, keyName)
}

var errNoConfigFolder = errors.New("neither XDG_CONFIG_HOME nor HOME names a folder outside the checkout")

func (p KeyPlace) fromConfigFolder(_ context.Context, create bool) ([]byte, error) {
	dir := p.Environ.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Environ.Get("HOME"), ".config")
	}
	path := filepath.Join(dir, "clawrun", keyName)
	if !filepath.IsAbs(path) || scratch.Inside(p.Top, path) {
		return nil, errNoConfigFolder
	}
	data, err := os.ReadFile(path)
	if !create || !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if err := createRandomFile(path); err != nil {
		return nil, fmt.Errorf("create the key: %w", err)
	}
	return os.ReadFile(path)
}

// createRandomFile writes a random value unless the file exists. Of two first runs, one value wins.
func createRandomFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.Write(path, durable.File{Content: newKey(), Mode: 0o600, KeepExisting: true})
}

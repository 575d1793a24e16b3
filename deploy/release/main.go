// Command release builds clawrun's archives and their checksums. Run it at the top of a checkout:
//
//	go run ./deploy/release -version 1.2.3
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// target is a system to build for.
type target struct{ os, arch string }

func (t target) String() string { return t.os + "/" + t.arch }

// release is what the flags ask for.
type release struct {
	version, out string
	targets      []target
	trimPath     bool
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	r, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return r.write(ctx)
}

func parseFlags(args []string) (release, error) {
	supported := []target{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}}
	r := release{targets: supported}
	flags := flag.NewFlagSet("release", flag.ExitOnError)
	flags.StringVar(&r.version, "version", "", "the `version` to stamp, such as 1.2.3")
	flags.StringVar(&r.out, "out", "dist", "the `folder` to write to")
	flags.BoolVar(&r.trimPath, "trimpath", true, "keep this machine's paths out of the binary; false reuses the build cache")
	flags.Func("targets", "build only these `systems`, such as linux/amd64,darwin/arm64", func(value string) error {
		r.targets = nil
		for name := range strings.SplitSeq(value, ",") {
			i := slices.IndexFunc(supported, func(t target) bool { return t.String() == strings.TrimSpace(name) })
			if i < 0 {
				return fmt.Errorf("the targets are %v", supported)
			}
			if !slices.Contains(r.targets, supported[i]) {
				r.targets = append(r.targets, supported[i])
			}
		}
		return nil
	})
	_ = flags.Parse(args) // It exits on an error.
	if flags.NArg() > 0 {
		return r, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	}
	r.version = strings.TrimPrefix(r.version, "v")
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(r.version) {
		return r, errors.New("-version takes a version such as 1.2.3 or 1.2.3-rc.1")
	}
	return r, nil
}

// write writes the checksums last, so that they mark a complete release.
func (r release) write(ctx context.Context) error {
	shared, err := readManual()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "clawrun-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	completions, err := r.completions(ctx, work)
	if err != nil {
		return err
	}
	shared = append(shared, completions...)

	checksumsPath := filepath.Join(r.out, "checksums.txt")
	if err := errors.Join(os.MkdirAll(r.out, 0o755), os.RemoveAll(checksumsPath)); err != nil {
		return err
	}
	var checksums []byte
	for _, t := range r.targets {
		binary, err := r.build(ctx, work, t)
		if err != nil {
			return err
		}
		folder := fmt.Sprintf("clawrun_%s_%s_%s", r.version, t.os, t.arch)
		archive, err := pack(folder, binary, shared)
		if err != nil {
			return fmt.Errorf("pack %s: %w", folder, err)
		}
		name := folder + ".tar.gz"
		if err := os.WriteFile(filepath.Join(r.out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(r.out, name))
	}
	return os.WriteFile(checksumsPath, checksums, 0o644)
}

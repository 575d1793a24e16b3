// Command bench runs clawrun and a peer program in turn, on the same repositories and with
// the same scripted reviewer, and prints their times, their peak memory and the ratios.
//
//	go run ./test/bench -peer /path/to/clawpatch -repo /path/to/restic -repo /path/to/hono
//
// docs/measurements.md describes the rows. The program also plays two parts of its own, by the
// name that it is started under: the scripted reviewer and the stopwatch.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// options holds the flags.
type options struct {
	clawrun, peer, image, dir string
	database, ocr, before     string
	pullsPerRepo              int
	files, findings, earlier  int
	cases, clones             string
	repos                     []string
	rows                      []row
	runs, handoffs            int
	packages, features, scale int
	delay                     time.Duration
	keep                      bool
}

// row is one kind of work. It adds its results to the bench's tables.
type row struct {
	name    string
	measure func(*bench, context.Context) error
}

func allRows() []row {
	return []row{
		{"startup", (*bench).startup},
		{"map-real", (*bench).mapReal},
		{"map-synthetic", (*bench).mapSynthetic},
		{"review-instant", (*bench).reviewInstant},
		{"review-slow", (*bench).reviewSlow},
		{"recover", (*bench).recoverFromKill},
		{"handoff", (*bench).handoff},
		{"repeat", (*bench).repeat},
		{"scale", (*bench).growth},
		{"pull-tree", (*bench).pullOnLargeTree},
		{"pull-state", (*bench).pullOnLargeState},
		{"pull-rounds", (*bench).laterRounds},
		{"pull-real", (*bench).pullOnRealCommits},
		{"pushes", (*bench).pushes},
		{"coverage", (*bench).coverage},
		{"changes", (*bench).changes},
	}
}

func main() {
	play := run
	switch filepath.Base(os.Args[0]) {
	case reviewerName:
		play = playReviewer
	case stopwatchName:
		play = playStopwatch
	}
	if err := play(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()

	// A row that fails does not cost the others their results.
	var failures []error
	for _, row := range o.rows {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintln(os.Stderr, "measuring", row.name)
		if err := row.measure(b, ctx); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
		}
	}
	b.print(os.Stdout)
	return errors.Join(append(failures, ctx.Err())...)
}

func parseFlags(args []string) (options, error) {
	o := options{rows: allRows()}
	var names []string
	for _, row := range o.rows {
		names = append(names, row.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.peer, "peer", "", "the `program` to compare with; it gets a cleared environment")
	flags.StringVar(&o.ocr, "ocr", "", "Open Code Review's `program`, to compare with in the changes and pull-real rows")
	flags.StringVar(&o.before, "before", "", "an earlier clawrun `binary`, to compare with in the pushes row")
	flags.IntVar(&o.pullsPerRepo, "pulls", 5, "pull requests of each -repo in the pushes row")
	flags.StringVar(&o.clawrun, "clawrun", "", "the clawrun `binary` (default: a build of this checkout)")
	flags.Func("repo", "a real git `checkout`, which is only read; may be repeated", func(value string) error {
		path, err := filepath.Abs(value)
		o.repos = append(o.repos, path)
		return err
	})
	flags.Func("rows", "the rows to measure, by `names` (default: "+strings.Join(names, ",")+")", func(value string) error {
		o.rows = nil
		for name := range strings.SplitSeq(value, ",") {
			i := slices.Index(names, strings.TrimSpace(name))
			if i < 0 {
				return fmt.Errorf("the rows are %s", strings.Join(names, ", "))
			}
			o.rows = append(o.rows, allRows()[i])
		}
		return nil
	})
	flags.StringVar(&o.cases, "cases", "", "a JSON `file` of commits that brought in a bug, for the changes and pull-real rows")
	flags.StringVar(&o.clones, "clones", "", "a `folder` with a clone of each repository of -cases, under its name; they are only read")
	flags.StringVar(&o.image, "image", "", "a local Docker `image` with git, for the recover row (default: no container)")
	flags.StringVar(&o.dir, "dir", "", "work below this `folder`, whose file system is the one measured (default: TMPDIR)")
	flags.BoolVar(&o.keep, "keep", false, "keep the repositories and the state")
	flags.IntVar(&o.runs, "runs", 5, "repetitions, of which the median is printed")
	flags.IntVar(&o.handoffs, "handoffs", 21, "repetitions of the handoff row")
	flags.IntVar(&o.packages, "packages", 1000, "packages in the synthetic repository")
	flags.IntVar(&o.features, "features", 200, "how many of them the review rows take")
	flags.IntVar(&o.scale, "scale", 10000, "packages in the scale row, with five findings each")
	flags.IntVar(&o.files, "files", 100000, "files in the pull-tree and pull-rounds rows")
	flags.IntVar(&o.findings, "findings", 20000, "stored findings in the pull-state row")
	flags.IntVar(&o.earlier, "earlier", 290, "earlier pull requests in the pull-state row")
	flags.StringVar(&o.database, "database", "", "the `URL` of a PostgreSQL database to spare, for the pull rows (default: files)")
	flags.DurationVar(&o.delay, "delay", time.Second, "the time that the slow reviewer takes")
	_ = flags.Parse(args) // It exits on an error.
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case min(o.runs, o.handoffs, o.features, o.scale/10, o.files/filesPerPackage, o.findings, o.earlier) < 1 || o.delay <= 0:
		return o, errors.New("-runs, -handoffs, -features, -findings, -earlier and -delay must be above zero, and -scale and -files at least 10")
	case (o.cases == "") != (o.clones == ""):
		return o, errors.New("-cases and -clones go together")
	case o.ocr != "" && o.cases == "":
		return o, errors.New("-ocr needs -cases and -clones")
	case o.features > o.packages:
		return o, errors.New("-features must not exceed -packages")
	}
	return o, nil
}

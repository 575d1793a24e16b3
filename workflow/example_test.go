package workflow_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/clawrun/clawrun/workflow"
)

func Example() {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "settings.json"), []byte(`{"port": }`), 0o600); err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	workspace, err := workflow.Open(ctx, workflow.Options{Root: root, Provider: "builtin"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := workspace.CI(ctx, workflow.ReviewOptions{All: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("complete:", result.Report.Coverage.Complete)
	for _, item := range result.Report.Items {
		fmt.Println("finding in", item.Finding.Evidence[0].Path)
	}
	// Output:
	// complete: true
	// finding in settings.json
}

// Command reviewer lets the scripted model act as the command provider. It posts its stdin
// to the URL in its argument, and prints the answer.
package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

func main() {
	if err := relay(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func relay(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: reviewer URL")
	}
	request, err := http.NewRequest(http.MethodPost, args[0], os.Stdin)
	if err != nil {
		return err
	}
	request.Header.Set("Schema-Name", os.Getenv("CLAWPATCH_SCHEMA_NAME"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	_, err = os.Stdout.Write(answer)
	return err
}

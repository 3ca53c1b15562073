package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// The exit codes, beside 0.
const (
	// ExitNo is a command that failed, or a question whose answer is no.
	ExitNo = 1
	// ExitUsage is an invalid command line.
	ExitUsage = 2
	// ExitNoAccess is a Kubernetes that cannot be reached, or denies the request.
	ExitNoAccess = 3
	// ExitLoss is a conversion that would lose something that the user has not agreed to lose.
	ExitLoss = 4
)

// exitError gives an error its exit code. If err is nil, the command has already printed what went wrong.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

func usageErrorf(format string, args ...any) error {
	return exitError{ExitUsage, fmt.Errorf(format, args...)}
}

// Execute runs a command line, prints its error if there is one, and returns the exit code. args[0] is the program.
func Execute(root *cobra.Command, args []string, in io.Reader, out, errOut io.Writer) int {
	invoke(root, args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	// An error before a command runs is a usage error.
	code := ExitUsage
	for _, command := range root.Commands() {
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			code = ExitNo
			return run(command, args)
		}
	}
	root.SilenceErrors = true
	command, err := root.ExecuteC()
	exit, coded := errors.AsType[exitError](err)
	request, unreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return 0
	case coded:
		code, err = exit.code, exit.err
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err), unreachable && strings.Contains(request.URL, "/api"): // an agent's paths have none
		code = ExitNoAccess
	case lacksCRD(err):
		err = fmt.Errorf("this Kubernetes does not have Howdah installed: %w", err)
	}
	if err != nil && (command == root || !command.SilenceErrors || code == ExitUsage) {
		fmt.Fprintln(errOut, "Error:", strings.TrimSpace(err.Error()))
		if code == ExitUsage {
			fmt.Fprintf(errOut, "See: %s --help\n", command.CommandPath())
		}
	}
	return code
}

// lacksCRD tells the 404 for a CRD that is not installed from the 404 for a missing object.
func lacksCRD(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Details.Group == v1alpha1.SchemeGroupVersion.Group
}

package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

// format is the value of --output. It is empty for human-readable output.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) addFlag(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "print json or yaml")
	completeFlag(command, "output", string(formatJSON), string(formatYAML))
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != formatJSON && *f != formatYAML {
		return errors.New("it must be json or yaml")
	}
	return nil
}

// print writes a value in the format. forPeople is called if there is none.
func (f *format) print(out io.Writer, value any, forPeople func(screen.Screen)) error {
	var printer printers.ResourcePrinter
	switch *f {
	case formatJSON:
		printer = &printers.JSONPrinter{}
	case formatYAML:
		printer = &printers.YAMLPrinter{}
	default:
		forPeople(screenOf(out))
		return nil
	}
	// Most values are not Kubernetes objects, and the printers take those only as encoded JSON.
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return printer.PrintObj(&runtime.Unknown{Raw: escapeControls(bytes.TrimSpace(encoded.Bytes()))}, out)
}

// escapeControls escapes the control characters that JSON allows in a string, because a terminal acts on some of them.
func escapeControls(encoded []byte) (escaped []byte) {
	for _, c := range string(encoded) {
		if unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
			escaped = fmt.Appendf(escaped, `\u%04x`, c)
		} else {
			escaped = utf8.AppendRune(escaped, c)
		}
	}
	return escaped
}

// terminal returns a stream's file descriptor, if the stream is a terminal.
func terminal(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func screenOf(out io.Writer) screen.Screen {
	s := screen.Screen{Out: out}
	if fd, ok := terminal(out); ok {
		s.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.Width, _, _ = term.GetSize(fd) // with zero, the terminal breaks the lines
	}
	return s
}

// filesByFlag refuses the arguments of a command that takes only --filename.
func filesByFlag(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return usageErrorf("each file needs -f before it, as in: %s -f %s", command.CommandPath(), strings.Join(args, " -f "))
}

// addFileFlag adds --filename.
func addFileFlag(command *cobra.Command, files *[]string) {
	command.Flags().StringArrayVarP(files, "filename", "f", nil, "a file or a directory of manifests, or - for stdin; can be repeated")
	// Both fail only for a flag that does not exist.
	_ = command.MarkFlagRequired("filename")
	_ = command.MarkFlagFilename("filename", "yaml", "yml", "json")
}

package source

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"
)

// variable matches what Flux and envsubst replace after a manifest is written: ${NAME}, ${NAME:=default} and the like.
// It captures the default.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::?[=-]([^{}]*)|[:/%#^,][^{}]*)?\}`)
})

// HasVariable reports whether a text has a variable.
func HasVariable(text string) bool { return variable().MatchString(text) }

// IsVariable reports whether a text is one variable, and nothing else.
func IsVariable(text string) bool { return text != "" && variable().FindString(text) == text }

// Defaults replaces the variables that have a default with that.
func Defaults(text string) string {
	return variable().ReplaceAllStringFunc(text, func(match string) string {
		return cmp.Or(variable().FindStringSubmatch(match)[1], match)
	})
}

// Example returns what a text might become: each variable is its default, or else a word of its own.
func Example(text string) string {
	return variable().ReplaceAllStringFunc(Defaults(text), func(match string) string {
		return fmt.Sprintf("v%05x", crc32.ChecksumIEEE([]byte(match))>>12)
	})
}

// Mask replaces each byte of a variable with a letter, so that a position in the result is one in the text.
func Mask(text string) string {
	return variable().ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat("x", len(match)) })
}

// Cut is strings.Cut, but never cuts a variable.
func Cut(text, separator string) (before, after string, found bool) {
	if i := strings.Index(Mask(text), separator); i >= 0 {
		return text[:i], text[i+len(separator):], true
	}
	return text, "", false
}

// Words is strings.Fields, but never cuts a variable.
func Words(text string) (words []string) {
	for _, span := range regexp.MustCompile(`\S+`).FindAllStringIndex(Mask(text), -1) {
		words = append(words, text[span[0]:span[1]])
	}
	return words
}

// MapLiteral applies a function to the parts of a text between its variables.
func MapLiteral(text string, convert func(string) string) string {
	var result strings.Builder
	start := 0
	for _, span := range variable().FindAllStringIndex(text, -1) {
		result.WriteString(convert(text[start:span[0]]) + text[span[0]:span[1]])
		start = span[1]
	}
	return result.String() + convert(text[start:])
}

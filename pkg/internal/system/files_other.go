//go:build !linux

package system

import (
	"errors"
	"io/fs"
	"os"
)

func StartWriteback(*os.File, int64, int64)  {}
func DropCache(*os.File, int64, int64) error { return errors.ErrUnsupported }
func HardLinked(fs.FileInfo) bool            { return true }

func OpenDirect(string, int64, int64) (*os.File, error) { return nil, errors.ErrUnsupported }

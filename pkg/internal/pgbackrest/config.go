package pgbackrest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Host is what pgBackRest needs to know of this machine.
type Host struct {
	// Program is pgBackRest, and CARoots a file of the public certificate authorities.
	Program, CARoots string
	// RunDir takes configuration, keys and locks, and holds PostgreSQL's socket.
	RunDir string
	// MountsDir has a mount for each repository on a volume.
	MountsDir string
	Data      string
	Port      int
	User      string
	// Major is the version of the local PostgreSQL.
	Major int
	// SessionOptions, in the form of PGOPTIONS, override what users have set.
	SessionOptions string
	// MemoryLimit is the container's, in bytes, or 0 if it has none.
	MemoryLimit int64
}

func (h Host) resources(allottedCPUs int) Resources {
	return Resources{Processors: system.Processors(), Allotted: allottedCPUs, MemoryLimit: h.MemoryLimit}
}

// ArchiveID names the archive of one lineage of a database system. A major upgrade changes the system ID, and a restore
// the lineage.
func ArchiveID(systemID, lineage string) string {
	sum := sha256.Sum256([]byte(lineage))
	return fmt.Sprintf("%s-%x", systemID, sum[:4])
}

// Client works on one folder. Any number of goroutines can use it.
type Client struct {
	host        Host
	dir         string
	credentials agentapi.StorageCredentials
	// delegation is set if Azure is opened with the pod's identity.
	delegation *delegation
	start      func(*exec.Cmd) (*process.Child, error)
}

const (
	configName = "pgbackrest.conf"
	caName     = "ca.crt"
	gcsKeyName = "key.json"
)

// Open writes the configuration for a folder. Opening it again gives new credentials to its earlier clients too, and
// to the commands that they made for PostgreSQL.
func Open(host Host, folder agentapi.Folder, credentials agentapi.StorageCredentials) (*Client, error) {
	if err := cmp.Or(ValidateRepository(folder.Repository), ValidateCredentials(folder.Repository, credentials),
		oneLineEach(map[string]string{"namespace": folder.Namespace, "cluster": folder.Cluster})); err != nil {
		return nil, err
	}
	if err := host.checkMounted(folder.Repository); err != nil {
		return nil, err
	}
	c := &Client{host: host, dir: filepath.Join(host.RunDir, "pgbackrest-"+folder.Key()), credentials: trimmed(credentials)}
	c.start = process.Start
	storage, err := c.storage(folder.Repository, os.Getenv)
	if err != nil {
		return nil, err
	}
	if err := c.prepareDelegation(folder.Repository.Azure, os.Getenv); err != nil {
		return nil, err
	}
	write := func(name, content string) error {
		return system.WritePrivate(c.file(name), []byte(content+"\n"))
	}
	err = errors.Join(os.MkdirAll(c.dir, 0o700),
		write(caName, c.credentials.CA), write(gcsKeyName, c.credentials.GCSKey), write(configName, c.config(folder, storage)))
	return c, err
}

func (c *Client) file(name string) string { return filepath.Join(c.dir, name) }

// options are pgBackRest's. One that is empty is left out.
type options map[string]string

func (o options) section(name string) string {
	text := "[" + name + "]\n"
	for _, option := range slices.Sorted(maps.Keys(o)) {
		if o[option] != "" {
			text += option + "=" + o[option] + "\n"
		}
	}
	return text
}

func (c *Client) config(folder agentapi.Folder, storage options) string {
	// These processes push and fetch WAL. A backup and a restore are given their own number.
	walProcesses := min(max(system.Processors(), 2), 4)
	global := options{
		"repo1-path":            path.Join("/", c.host.mountOf(folder.Repository), folder.Repository.Path, folder.Namespace, folder.Cluster),
		"repo1-storage-ca-file": c.host.CARoots,
		"repo1-bundle":          "y",
		"repo1-block":           "y",
		"compress-type":         "zst",
		"compress-level":        "1",
		"process-max":           strconv.Itoa(walProcesses),
		"archive-async":         "y",
		"io-timeout":            "30",
		"job-retry-interval":    "2",
		"lock-path":             c.file("lock"),
		"spool-path":            c.file("spool"),
		"neutral-umask":         "n",
		"log-level-file":        "off",
		"log-level-console":     "off",
		"log-level-stderr":      "error",
		"log-timestamp":         "n",
	}
	// pgBackRest fears files that PostgreSQL's user could not open. A caller that is root has no such user beside it.
	if os.Geteuid() == 0 {
		global["allow-root"] = "y"
	}
	if c.credentials.CA != "" {
		global["repo1-storage-ca-file"] = c.file(caName)
	}
	if folder.Repository.Encrypted {
		global["repo1-cipher-type"], global["repo1-cipher-pass"] = "aes-256-cbc", c.credentials.Passphrase
	}
	maps.Copy(global, storage)
	return global.section("global") + options{
		"start-fast":      "y",
		"archive-timeout": "300",
		// pgBackRest objects to archive_mode=always, in case standbys push WAL. Howdah's standbys have no
		// archive_command.
		"archive-mode-check": "n",
		// The next try may be on another member, which cannot resume this one's backup.
		"resume": "n",
		// This file is empty and read-only, and a restore would fail to write to it.
		"exclude": "postgresql.auto.conf",
	}.section("global:backup") + options{
		// A backup with a damaged page may be the only one there is, and its status has said so.
		"checksum-page-error": "n",
	}.section("global:restore")
}

// storage gives the options of a repository that has passed ValidateRepository.
func (c *Client) storage(r agentapi.Repository, getenv func(string) string) (options, error) {
	switch {
	case r.Claim != "":
		return volumeOptions(), nil
	case r.S3 != nil:
		return s3Options(*r.S3, c.credentials, getenv)
	case r.GCS != nil:
		return gcsOptions(*r.GCS, c.file(gcsKeyName)), nil
	default:
		return azureOptions(*r.Azure, c.credentials), nil
	}
}

func gcsOptions(gcs agentapi.GCS, keyFile string) options {
	o := options{"repo1-type": "gcs", "repo1-gcs-bucket": gcs.Bucket}
	if gcs.Endpoint != "" {
		endpoint, _ := parseEndpoint("", gcs.Endpoint)
		o["repo1-gcs-endpoint"] = endpoint.Host
	}
	if gcs.WorkloadIdentity {
		o["repo1-gcs-key-type"] = "auto"
	} else {
		o["repo1-gcs-key"] = keyFile
	}
	return o
}

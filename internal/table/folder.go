package table

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// hiddenFile is what programs leave beside data: ".DS_Store", "__MACOSX/", Spark's "_SUCCESS" and Excel's locks.
	hiddenFile = regexp.MustCompile(`(^|/)(\.|_|~\$)|(?i:thumbs\.db|desktop\.ini)$`)
	document   = regexp.MustCompile(`(?i)(^|/)(readme|licen[cs]e|notice|copyright)[^/]*$|\.(md|pdf|html?|docx?|rtf|png|jpe?g)$`)
)

// OpenPaths reads files, and all that folders hold, as one table.
func (options Options) OpenPaths(ctx context.Context, paths []string) (*Reader, error) {
	var parts []part
	for _, name := range paths {
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			parts = append(parts, options.filePart(ctx, name, info))
			continue
		}
		inside, err := options.folderParts(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		parts = append(parts, inside...)
	}
	if len(paths) > 1 {
		return openParts(fmt.Sprintf("%s and %d more", paths[0], len(paths)-1), parts)
	}
	return openParts(paths[0], parts)
}

func (options Options) filePart(ctx context.Context, name string, info fs.FileInfo) part {
	return part{size: info.Size(), once: !info.Mode().IsRegular(), open: func() (*Reader, error) {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		var input io.Reader = file
		if info.Mode().IsRegular() {
			input = io.NewSectionReader(file, 0, info.Size())
		}
		return (&opener{ctx: ctx, Options: options, name: name}).openAndOwn(input, file)
	}}
}

func (o *opener) openAndOwn(input io.Reader, closer io.Closer) (*Reader, error) {
	r, err := o.open(input)
	if err != nil {
		closer.Close()
		return nil, err
	}
	r.cleanUps = append(r.cleanUps, func() { closer.Close() })
	return r, nil
}

func (options Options) folderParts(ctx context.Context, folder string) (parts []part, err error) {
	var names []string
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err == nil {
		names, err = dataFiles(names, folder)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		name = filepath.Join(folder, name)
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		parts = append(parts, options.filePart(ctx, name, info))
	}
	return parts, nil
}

// dataFiles leaves out the files that are known to hold no places. Every other file must be readable, so that none
// is skipped silently. gdalFolder is their folder as ogr2ogr spells it, for the message about a Shapefile.
func dataFiles(names []string, gdalFolder string) ([]string, error) {
	names = slices.DeleteFunc(names, func(name string) bool { return hiddenFile.MatchString(name) || document.MatchString(name) })
	for _, name := range names {
		if strings.EqualFold(path.Ext(name), ".shp") {
			return nil, shapefile.refuse(strings.TrimSuffix(gdalFolder, "/") + "/" + name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("there is no file of places in it")
	}
	return names, nil
}

func (o *opener) openZip(whole file) (*Reader, error) {
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return nil, o.named(fmt.Errorf("the zip file is damaged or cut short: %w", err))
	}
	var names []string
	members := map[string]*zip.File{}
	for _, member := range archive.File {
		if name := strings.TrimPrefix(member.Name, "./"); !member.FileInfo().IsDir() {
			names, members[name] = append(names, name), member
		}
	}
	switch {
	case members["[Content_Types].xml"] != nil:
		return o.newReader(o.openWorkbook(whole, archive))
	case members["doc.kml"] != nil:
		err = kmz.refuse(o.name)
	case members["mimetype"] != nil && members["content.xml"] != nil:
		err = openDocument.refuse(o.name)
	case o.zippedBytes > 0:
		err = errors.New("this is a zip file within a zip file: unpack it first")
	case len(members) < len(names):
		err = errors.New("the zip file has two files of the same name")
	default:
		names, err = dataFiles(names, "/vsizip/"+o.name)
	}
	if err != nil {
		return nil, o.named(err)
	}
	var parts []part
	for _, name := range names {
		parts = append(parts, o.zipPart(name, members[name], whole.Size()))
	}
	return openParts(o.name, parts)
}

func (o *opener) zipPart(name string, member *zip.File, archiveBytes int64) part {
	const encrypted = 1
	size := int64(min(member.CompressedSize64, uint64(archiveBytes))) + 1
	return part{size: size, open: func() (*Reader, error) {
		inner := &opener{ctx: o.ctx, Options: o.Options, name: o.name + "/" + strings.ToValidUTF8(name, "?"), zippedBytes: size}
		if member.Flags&encrypted != 0 {
			return nil, inner.named(errors.New("it has a password: unpack it first"))
		}
		input, err := member.Open()
		if err != nil {
			return nil, inner.named(err)
		}
		// Closing it would race with the goroutine that reads ahead, and it holds only memory.
		return inner.open(input)
	}}
}

// Which file defines each identifier that a file uses, by `go list` and go/types.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type listed struct {
	Dir                                string
	GoFiles, TestGoFiles, XTestGoFiles []string
}

type finder func(string) (*types.Package, error)

func (f finder) Import(path string) (*types.Package, error) { return f(path) }

var (
	positions = token.NewFileSet()
	standard  = importer.ForCompiler(positions, "source", nil)
	packages  = map[string]listed{}
	checked   = map[string]*types.Package{}
	root, _   = os.Getwd()
)

func relative(file string) string { return strings.TrimPrefix(file, root+"/") }

func load(path string) (*types.Package, error) {
	if each, ok := packages[path]; ok {
		if checked[path] == nil {
			checked[path] = check(path, each.Dir, each.GoFiles, load)
		}
		return checked[path], nil
	}
	if strings.Contains(strings.Split(path, "/")[0], ".") {
		return nil, fmt.Errorf("%s is outside", path)
	}
	return standard.Import(path)
}

func check(path, folder string, names []string, find finder) *types.Package {
	var files []*ast.File
	for _, name := range names {
		if file, _ := parser.ParseFile(positions, filepath.Join(folder, name), nil, 0); file != nil {
			files = append(files, file)
			fmt.Printf("read\t%s\t0\t\n", relative(filepath.Join(folder, name)))
		}
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: find, Error: func(error) {}}
	done, _ := config.Check(path, positions, files, info)
	for name, object := range info.Uses {
		at, kind := positions.PositionFor(name.Pos(), false), "name"
		if object.Parent() == nil {
			kind = "member"
		}
		target := positions.PositionFor(object.Pos(), false).Filename
		fmt.Printf("%s\t%s\t%d\t%s\n", kind, relative(at.Filename), at.Line, relative(target))
	}
	for _, file := range files {
		for _, spec := range file.Imports {
			// Importing a package for its effects depends on any of its files.
			if each := packages[strings.Trim(spec.Path.Value, `"`)]; spec.Name.String() == "_" {
				for _, name := range each.GoFiles {
					at := positions.Position(spec.Pos())
					fmt.Printf("also\t%s\t%d\t%s\n", relative(at.Filename), at.Line, relative(each.Dir+"/"+name))
				}
			}
		}
	}
	return done
}

// With modules on, `go list` may list nothing until it has downloaded what they require.
func list() {
	command := exec.Command("go", "list", "-e", "-find", "-json", "./...")
	command.Env = append(os.Environ(), "GO111MODULE=off")
	output, _ := command.Output()
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var each listed
		decoder.Decode(&each)
		home := each.Dir
		for ; home != root; home = filepath.Dir(home) {
			if _, missing := os.Stat(home + "/go.mod"); missing == nil {
				break
			}
		}
		var manifest struct{ Module struct{ Path string } }
		described, _ := exec.Command("go", "mod", "edit", "-json", home+"/go.mod").Output()
		json.Unmarshal(described, &manifest)
		packages[manifest.Module.Path+strings.TrimPrefix(each.Dir, home)] = each
	}
}

func main() {
	list()
	for path, each := range packages {
		load(path)
		tested := check(path, each.Dir, slices.Concat(each.GoFiles, each.TestGoFiles), load)
		check(path+"_test", each.Dir, each.XTestGoFiles, func(other string) (*types.Package, error) {
			if other == path {
				return tested, nil
			}
			return load(other)
		})
	}
}

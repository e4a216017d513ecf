//go:build ignore

// Lists Go tokens with go/scanner, in the format that check.py describes.
package main

import (
	"bufio"
	"go/scanner"
	"go/token"
	"os"
)

func main() {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		text, err := os.ReadFile(paths.Text())
		if err != nil {
			panic(err)
		}
		var lexer scanner.Scanner
		lexer.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
		for _, kind, spelling := lexer.Scan(); kind != token.EOF; _, kind, spelling = lexer.Scan() {
			sign := "+"
			if kind == token.COMMENT {
				sign = "-"
			}
			out.WriteString(sign + kind.String() + spelling + "\xff")
		}
		out.WriteByte(0xfe)
	}
}

// Which file defines each name that a file uses, by Roslyn. It reads one evaluated project a line.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json.Nodes;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var library = Directory.GetFiles(args[0], "*.dll").Select(p => (MetadataReference)MetadataReference.CreateFromFile(p)).ToList();
var projects = Console.In.ReadToEnd().Split('\n').Select(line => JsonNode.Parse(line)).ToDictionary(p => (string)p["MSBuildProjectFullPath"]);
var compiled = new Dictionary<string, CSharpCompilation>();

IEnumerable<string> Items(string project, string kind, string field) =>
    projects[project][kind].AsArray().Select(item => (string)item[field]);

IEnumerable<string> Referenced(string project) =>
    Items(project, "ProjectReference", "FullPath").Where(projects.ContainsKey).SelectMany(p => Referenced(p).Append(p)).Distinct();

CSharpCompilation Compile(string project)
{
    if (compiled.TryGetValue(project, out var known)) return known;
    var symbols = ((string)projects[project]["DefineConstants"]).Split(';', StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries);
    var options = new CSharpParseOptions(LanguageVersion.Preview, preprocessorSymbols: symbols);
    var usings = projects[project]["Using"].AsArray().Select(item =>
        $"global using {((string)item["Static"] is "true" or "True" ? "static " : "")}{(item["Alias"] is null ? "" : item["Alias"] + " = ")}{item["Identity"]};");
    var trees = Items(project, "Compile", "FullPath").Where(File.Exists)
        .Select(p => CSharpSyntaxTree.ParseText(File.ReadAllText(p), options, Path.GetRelativePath(".", p)))
        .Append(CSharpSyntaxTree.ParseText(string.Concat(usings), options));
    var references = library.Concat(Referenced(project).Select(p => Compile(p).ToMetadataReference()));
    return compiled[project] = CSharpCompilation.Create((string)projects[project]["AssemblyName"], trees, references,
        new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true));
}

foreach (var compilation in projects.Keys.Select(Compile))
foreach (var tree in compilation.SyntaxTrees.Where(t => t.FilePath != ""))
{
    void Row(string kind, int line, string target) => Console.WriteLine($"{kind}\t{tree.FilePath}\t{line + 1}\t{target}");
    Row("read", -1, "");
    foreach (var off in tree.GetRoot().DescendantTrivia().Where(t => t.IsKind(SyntaxKind.DisabledTextTrivia)))
        for (var line = tree.GetLineSpan(off.Span).StartLinePosition.Line; line < tree.GetLineSpan(off.Span).EndLinePosition.Line; line++)
            Row("blind", line, "");
    var model = compilation.GetSemanticModel(tree, ignoreAccessibility: true);
    foreach (var name in tree.GetRoot().DescendantNodes().OfType<SimpleNameSyntax>().Where(n => !n.IsVar))
    {
        var info = model.GetSymbolInfo(name);
        var line = tree.GetLineSpan(name.Span).StartLinePosition.Line;
        foreach (var used in info.Symbol is null ? info.CandidateSymbols : [info.Symbol])
        {
            if (used is INamespaceSymbol) continue;
            var homes = used.OriginalDefinition.Locations.Where(l => l.IsInSource).Select(l => l.SourceTree.FilePath).Distinct().ToList();
            var named = used is ITypeSymbol || used.IsStatic || name.Parent is AttributeSyntax;
            // No one file of a partial type is needed, and neither is one of several overloads.
            var kind = homes.Count > 1 || (info.Symbol is null && info.CandidateSymbols.Length > 1) ? "also" : named ? "name" : "member";
            homes.ForEach(home => Row(kind, line, home));
        }
    }
}

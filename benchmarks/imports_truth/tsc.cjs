// TypeScript's resolver, under the tsconfig.json that an editor would use for each file.
// Components are split by their own compilers, and resolve as vue-tsc and svelte-check have them.
const fs = require("fs");
const path = require("path");
const ts = require("typescript");

const root = process.cwd();
const COMPONENT = /\.(vue|svelte|astro)$/;
const extra = ["vue", "svelte", "astro"].map((extension) => ({
  extension,
  isMixedContent: true,
  scriptKind: ts.ScriptKind.Deferred,
}));
const texts = new Map();
const row = (kind, file, line, target) =>
  console.log([kind, path.relative(root, file), line, target && path.relative(root, target)].join("\t"));
const memo = (make) => {
  const known = new Map();
  return (key) => (known.has(key) || known.set(key, make(key)), known.get(key));
};

async function scriptOf(file, text) {
  const placed = (parts) => {
    let out = "";
    for (const part of parts.map((p) => [text.indexOf(p), p]).sort((a, b) => a[0] - b[0]))
      out += text.slice(out.length, part[0]).replace(/[^\n]/g, " ") + part[1];
    return out;
  };
  if (file.endsWith(".vue")) {
    const { script, scriptSetup } = require("@vue/compiler-sfc").parse(text).descriptor;
    const source = script?.src ? `import ${JSON.stringify(script.src)};` : "";
    return source + placed([script, scriptSetup].filter(Boolean).map((each) => each.content));
  }
  if (file.endsWith(".svelte")) {
    const tree = require("svelte/compiler").parse(text.replace(/<style[^]*<\/style>/, ""), { modern: true });
    const scripts = [tree.module, tree.instance].filter(Boolean);
    text = text.replace(/<style[^]*<\/style>/, "");
    return placed(scripts.map(({ content }) => text.slice(content.start, content.end)));
  }
  const parts = [];
  const visit = (node) => {
    if (node.type === "frontmatter") parts.push(node.value);
    if (node.name === "script" && node.children[0]) parts.push(node.children[0].value);
    node.children?.forEach(visit);
  };
  visit((await require("@astrojs/compiler").parse(text)).ast);
  return placed(parts);
}

const parsed = memo((config) =>
  ts.getParsedCommandLineOfConfigFile(
    config, {}, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} }, undefined, undefined, extra,
  ),
);
const members = memo((config) => new Set(parsed(config)?.fileNames));

function owner(config, file, seen = new Set()) {
  if (seen.has(config) || !seen.add(config)) return;
  if (members(config).has(file)) return config;
  for (const reference of parsed(config)?.projectReferences ?? []) {
    const found = owner(ts.resolveProjectReferencePath(reference), file, seen);
    if (found) return found;
  }
}

function configOf(file) {
  let nearest;
  for (let folder = path.dirname(file); folder.startsWith(root); folder = path.dirname(folder)) {
    for (const config of ["tsconfig.json", "jsconfig.json"].map((name) => path.join(folder, name))) {
      if (!fs.existsSync(config)) continue;
      nearest ??= config;
      const found = owner(config, file);
      if (found) return found;
    }
  }
  return nearest ?? "";
}

const optionsOf = memo((config) => ({
  ...(config && parsed(config)?.options.module
    ? {}
    : { module: ts.ModuleKind.ESNext, moduleResolution: ts.ModuleResolutionKind.Bundler }),
  ...(config && parsed(config)?.options),
  allowJs: true,
}));
// TypeScript asks for `a.vue` as `a.d.vue.ts` or `a.vue.ts`.
const real = (name) => {
  const component = name.replace(/(?:\.d)?(\.(?:vue|svelte|astro))\.ts$/, "$1");
  return component !== name && !fs.existsSync(name) && fs.existsSync(component) ? component : name;
};
const host = {
  ...ts.sys,
  fileExists: (name) => ts.sys.fileExists(name.endsWith(".ts") ? real(name) : name),
  realpath: (name) => ts.sys.realpath(real(name)),
};

const sourceOf = memo((file) => {
  const options = optionsOf(configOf(file));
  const impliedNodeFormat = ts.getImpliedNodeFormatForFile(file, undefined, host, options);
  const name = COMPONENT.test(file) ? file + ".ts" : file;
  return ts.createSourceFile(name, texts.get(file), { languageVersion: 99, impliedNodeFormat }, true);
});

const optionsFor = memo((file) => optionsOf(configOf(file)));
function resolve(file, literal, more) {
  const options = { ...optionsFor(file), ...more };
  const mode = COMPONENT.test(file) ? undefined : ts.getModeForUsageLocation(sourceOf(file), literal, options);
  const found = ts.resolveModuleName(literal.text, file, options, host, undefined, undefined, mode);
  return found.resolvedModule && original(file, real(found.resolvedModule.resolvedFileName));
}

// pnpm installs a copy of a `file:` dependency.
function original(file, target) {
  const [, name, rest] = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\/(.*)/.exec(target) ?? [];
  for (let folder = path.dirname(file); name && folder.startsWith(root); folder = path.dirname(folder)) {
    const manifest = ts.readConfigFile(path.join(folder, "package.json"), ts.sys.readFile).config;
    const version = { ...manifest?.devDependencies, ...manifest?.dependencies }[name];
    if (version?.startsWith("file:")) return path.join(folder, version.slice(5), rest);
  }
  return target;
}

function specifiers(node, found = []) {
  const isLoad = ts.isCallExpression(node) && ["import", "require"].includes(node.expression.getText());
  const literal = isLoad ? node.arguments[0]
    : ts.isImportTypeNode(node) ? node.argument.literal
    : ts.isExternalModuleReference(node) ? node.expression
    : node.moduleSpecifier;
  if (literal && ts.isStringLiteralLike(literal)) found.push(literal);
  for (const comment of node.jsDoc ?? []) specifiers(comment, found);
  ts.forEachChild(node, (child) => void specifiers(child, found));
  return found;
}

// The files that a name passes through on its way from its definition.
function through(file, name, seen = new Set()) {
  if (!texts.has(file) || seen.has(file + name) || !seen.add(file + name)) return [];
  const found = [];
  const source = sourceOf(file);
  const follow = (literal, inner) => {
    const next = resolve(file, literal);
    if (next) found.push(next, ...(inner ? through(next, inner, seen) : []));
  };
  const local = (alias) => {
    for (const each of source.statements.filter(ts.isImportDeclaration))
      for (const [as, inner] of bindings(each)) if (as === alias) follow(each.moduleSpecifier, inner);
  };
  for (const each of source.statements) {
    if (ts.isExportAssignment(each) && name === "default") local(each.expression.getText());
    if (!ts.isExportDeclaration(each)) continue;
    if (!each.exportClause) {
      const next = resolve(file, each.moduleSpecifier);
      const further = through(next, name, seen);
      if (further.length || new RegExp(`\\b${name.replaceAll("$", "\\$")}\\b`).test(texts.get(next) ?? ""))
        found.push(next, ...further);
    }
    for (const [as, inner] of bindings(each))
      if (as === name) each.moduleSpecifier ? follow(each.moduleSpecifier, inner) : local(inner);
  }
  return found;
}

function bindings(statement) {
  const clause = statement.importClause?.namedBindings ?? statement.exportClause;
  const named = clause?.elements?.map((e) => [e.name.text, (e.propertyName ?? e.name).text]);
  const first = statement.importClause?.name;
  return [...(first ? [[first.text, "default"]] : []), ...(named ?? (clause ? [[clause.name.text, ""]] : []))];
}

(async () => {
  for (const name of fs.readFileSync(0, "utf8").split("\n")) {
    const file = path.join(root, name);
    if (!/\.([cm]?[jt]sx?|vue|svelte|astro)$/.test(name) || fs.lstatSync(file).isSymbolicLink()) continue;
    const text = fs.readFileSync(file, "utf8");
    try {
      texts.set(file, COMPONENT.test(file) ? await scriptOf(file, text) : text);
    } catch {
      console.error(`${name} does not compile`);
    }
  }
  for (const file of texts.keys()) {
    row("read", file, 0, "");
    const source = sourceOf(file);
    const lineOf = (position) => source.getLineAndCharacterOfPosition(position).line + 1;
    for (const reference of source.referencedFiles)
      row("name", file, lineOf(reference.pos), ts.resolveTripleslashReference(reference.fileName, file));
    for (const literal of specifiers(source)) {
      const line = lineOf(literal.getStart());
      const target = resolve(file, literal);
      if (target?.endsWith(".json") || require("module").isBuiltin(literal.text) && !target) continue;
      row(target ? "name" : "blind", file, line, target ?? "");
      for (const [, name] of target ? bindings(literal.parent) : [])
        for (const further of name ? through(target, name) : []) row("also", file, line, further);
      if (!/\.d\.[cm]?ts$/.test(target) || target.includes("/node_modules/")) continue;
      // Behind types that are written by hand is a script, which may not have been built.
      const script = resolve(file, literal, { noDtsResolution: true });
      row(script ? "also" : "blind", file, line, script ?? "");
      for (const [, name] of script ? bindings(literal.parent) : [])
        for (const further of name ? through(script, name) : []) row("also", file, line, further);
    }
  }
})();

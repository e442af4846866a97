// Which file defines each name that a file uses, by javac's attribution.
import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.lang.model.element.*;
import javax.tools.*;

public class Uses {
  public static void main(String[] arguments) throws IOException {
    var paths = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
    var compiler = ToolProvider.getSystemJavaCompiler();
    var manager = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW", "-Xmaxerrs", "1000000");
    var sources = manager.getJavaFileObjectsFromStrings(paths);
    var task = (JavacTask) compiler.getTask(null, manager, problem -> {}, options, null, sources);
    var units = task.parse();
    task.analyze();
    var trees = Trees.instance(task);
    var homes = new HashMap<Element, String>();
    for (var unit : units)
      for (var type : unit.getTypeDecls())
        homes.putIfAbsent(trees.getElement(trees.getPath(unit, type)), unit.getSourceFile().getName());
    homes.remove(null);
    for (var unit : units) {
      var file = unit.getSourceFile().getName();
      System.out.println("read\t" + file + "\t0\t");
      new TreePathScanner<Void, Void>() {
        @Override public Void scan(Tree tree, Void none) {
          if (tree instanceof IdentifierTree || tree instanceof MemberSelectTree || tree instanceof MemberReferenceTree)
            report(new TreePath(getCurrentPath(), tree));
          return super.scan(tree, none);
        }

        void report(TreePath path) {
          // What the compiler has added, such as the type of a lambda's parameter, has no end.
          long end = trees.getSourcePositions().getEndPosition(unit, path.getLeaf());
          Element used = trees.getElement(path), top = used;
          while (top != null && !homes.containsKey(top)) top = top.getEnclosingElement();
          if (top == null || end < 0) return;
          boolean named = used instanceof TypeElement || used.getModifiers().contains(Modifier.STATIC);
          long line = unit.getLineMap().getLineNumber(end);
          System.out.println((named ? "name\t" : "member\t") + file + "\t" + line + "\t" + homes.get(top));
        }
      }.scan(new TreePath(unit), null);
    }
  }
}

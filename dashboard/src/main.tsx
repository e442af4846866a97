import { render } from "preact";
import { access, resume } from "./access";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";
import "./ui/clicks";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/screens.css";

function App() {
  const caller = access.use();
  if (caller === undefined) return null;
  return caller ? <Shell key={caller.name} /> : <SignIn />;
}

// A sign-in link may be pasted into a tab that is open already.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && resume());
resume();
render(<App />, document.getElementById("app")!);

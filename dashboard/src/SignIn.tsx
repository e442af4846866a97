import icon from "./icon.svg";
import { signIn, signInProblem } from "./access";
import type { ApiError } from "./data/api";
import { Check, Field, Form } from "./ui/forms";
import { Notice } from "./ui/states";

export function SignIn() {
  const problem = signInProblem.use();
  return (
    <main class="sign-in">
      <div class="card stack">
        <img src={icon} alt="" width={40} height={40} />
        <h1>Sign in to Forelore</h1>
        <p class="muted">
          On your own machine, <code>forelore dashboard</code> signs you in. On a team’s server, use
          the token that you were given.
        </p>
        {problem && <Notice tone="warn">{problem}</Notice>}
        <Form
          submit="Sign in"
          onSubmit={({ token, stay }) =>
            signIn(token.trim(), !!stay).catch((error: ApiError) => {
              throw error.status === 401 ? new Error("That token is wrong or revoked.") : error;
            })
          }
        >
          <Field label="Token">
            <input
              name="token"
              type="password"
              autocomplete="current-password"
              required
              autofocus
            />
          </Field>
          <Check name="stay" label="Stay signed in on this device" />
        </Form>
      </div>
    </main>
  );
}

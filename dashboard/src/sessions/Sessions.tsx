import { useParams } from "../route";
import { Session } from "./Session";
import { SessionList } from "./SessionList";
import "./sessions.css";

export function Sessions() {
  const { id } = useParams();
  return id ? <Session key={id} id={id} /> : <SessionList />;
}

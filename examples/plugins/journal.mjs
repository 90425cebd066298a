// pontoon-permissions: { read = ["~/journal"] }
import { readFileSync, readdirSync } from "node:fs";
import { Plugin } from "pontoon-plugin";

const folder = `${process.env.HOME}/journal`;

new Plugin().search((query) => {
  const asked = query.text.toLowerCase().match(/\p{L}{4,}/gu) ?? [];
  const hits = readdirSync(folder).filter((name) => name.endsWith(".txt")).map((name) => {
    const text = readFileSync(`${folder}/${name}`, "utf8");
    const score = asked.filter((word) => text.toLowerCase().includes(word)).length;
    return { title: name.slice(0, -4), text, score };
  });
  return hits.filter((hit) => hit.score > 0).sort((a, b) => b.score - a.score);
}).run();

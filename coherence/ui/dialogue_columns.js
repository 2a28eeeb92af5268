export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".root");
  (root.board ??= new Board(root)).show(data);
}

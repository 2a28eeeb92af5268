// The deck of the Curate screen. The Rate screen extends the same class.

export default (component) => mount(Deck, component);

/* Declares two functions as pjreddie's darknet.h does: with a pointer to the network. */
float* network_predict(void* net, float* input);
void free_network(void* net);

float* predict_by_pointer(void* net, float* input) { return network_predict(net, input); }
void free_by_pointer(void* net) { free_network(net); }
